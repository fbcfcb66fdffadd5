"""Looking at any metric of any study: the figure, the table, and the widgets that choose what they show."""
