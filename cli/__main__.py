from greensand.cli.main import main

main()
