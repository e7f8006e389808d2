"""Image try-on by diffusion: the paper's network, CatVTON, their inputs and their checkpoint folders."""
