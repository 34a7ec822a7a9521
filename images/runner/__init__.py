"""PID 1 of a sandbox: takes one job from its input, forks to do it, and answers on its output."""
