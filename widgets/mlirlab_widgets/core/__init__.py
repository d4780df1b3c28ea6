"""The framework: a widget, its controls and frames, and the two back ends that show them."""
