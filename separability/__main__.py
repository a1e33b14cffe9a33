from separability._cli import main

main()
