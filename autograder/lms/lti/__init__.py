"""LTI 1.3: launches from an LMS, its roster, and grades sent to it. Needs the portal's extra."""
