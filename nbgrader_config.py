c = get_config()

c.CourseDirectory.course_id = "ml"

# To hand out and collect on this machine, name a folder that everyone can write to:
# c.Exchange.root = "/srv/nbgrader/exchange"

# `nbgrader autograde`, `nbgrader generate_feedback` and formgrader's buttons use autograder.
# nbgrader_config.json says the same, since nbgrader skips this file if it raises an error.
c.Autograde.exporter_class = "autograder.course.buttons.Grade"
c.GenerateFeedback.exporter_class = "autograder.course.buttons.Feedback"

# Folders that students' code may read, such as the course's data:
# c.Autograder.shared_folders = ["/srv/data"]

# Limits on one notebook, with their defaults:
# c.Execute.timeout = 30  # seconds for a cell
# c.Autograder.call_seconds = 30  # seconds for a call that a check makes
# c.Autograder.memory_mb = 2048
# c.Autograder.disk_mb = 512
# c.Autograder.processes = 128
