"""The one way in for students' work: from the portal, from `submitted/` and from an LMS."""
