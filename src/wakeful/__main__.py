from wakeful.cli import main

main(prog_name="wakeful")
