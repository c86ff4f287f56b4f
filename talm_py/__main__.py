from .cli import main

main.run()
