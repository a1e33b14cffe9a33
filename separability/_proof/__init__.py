"""The two certificates and their checks. Nothing here knows how a certificate was found."""
