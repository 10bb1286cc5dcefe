"""The `mmpose-diffusion` command. Each verb imports what it needs only when it runs, so `--help` is instant."""
