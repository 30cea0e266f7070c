"""A live Python session, over IPython, in the form that the Jupyter kernel and the terminal drive."""
