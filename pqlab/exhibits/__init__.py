"""Tables, figures and sentences. A notebook shows them, and `Paper` saves them for the paper."""
