* A made-up diet: the cheapest mix of three foods with enough protein and the right energy.
NAME          DIET
ROWS
 N  COST
 G  PROTEIN
 G  ENERGY
COLUMNS
    OATS      COST      3              PROTEIN   4
    OATS      ENERGY    110
    MILK      COST      9              PROTEIN   8
    MILK      ENERGY    160
    BEANS     COST      19             PROTEIN   14
    BEANS     ENERGY    260
RHS
    NEED      PROTEIN   55             ENERGY    1400
RANGES
    NEED      ENERGY    600
BOUNDS
 UP MOST      OATS      4
 UP MOST      MILK      4
ENDATA
