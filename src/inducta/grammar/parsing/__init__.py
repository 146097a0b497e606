"""Chart parsing algorithms over integer rules. `chart.Chart` selects among them."""
