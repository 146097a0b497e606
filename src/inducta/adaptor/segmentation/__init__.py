"""Word and morpheme segmentation with built-in adaptor grammars."""
