"""The kernel that runs in the sandbox. Student code can alter all of it, so it decides nothing."""
