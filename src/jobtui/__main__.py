from jobtui.cli import main

main()
