"""Find work that is more alike than chance explains. Nothing here touches a grade."""
