"""`pqlab paper`: check the request, run the notebooks, and typeset the PDF."""
