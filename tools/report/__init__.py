"""`skerry report`: one HTML file that needs nothing else. Importing its modules needs matplotlib."""
