"""From a table to a numerical problem: specification, model frame, design and design matrix."""
