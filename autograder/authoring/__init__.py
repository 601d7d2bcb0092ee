"""Write, build and prove assignments. Import the modules directly: some load nbgrader."""
