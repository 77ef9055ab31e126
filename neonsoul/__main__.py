from neonsoul.cli import main

main()
