from skerry.tools.cli import main

main()
