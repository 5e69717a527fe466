"""The directories in which agents work, and the files that go into and come out of them."""
