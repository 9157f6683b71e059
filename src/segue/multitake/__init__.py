"""`slots`: aligning takes of one piece, encoding their sections, and the page that plays them."""
