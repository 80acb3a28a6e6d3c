"""`python -m permutext`."""

from permutext.cli import main

if __name__ == "__main__":
    main()
