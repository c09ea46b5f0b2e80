"""The formats of item-banking tools: QTI 1.2, 2.x and 3.0, and Moodle XML."""
