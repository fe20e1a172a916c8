"""What a user does, each as one function that the command line and Python share."""
