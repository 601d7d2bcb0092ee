"""The bundled course: solutions, checks and data generators. Students never see this folder."""
