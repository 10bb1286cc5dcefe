"""The denoising networks, and the module that makes a diffusion model of one."""
