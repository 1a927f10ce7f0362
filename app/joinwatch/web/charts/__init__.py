"""Chart geometry. Positions are percentages, so a chart stretches and its text does not."""
