"""Finding the owner's standing instructions, in any language that the multilingual encoder knows."""
