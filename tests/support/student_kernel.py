"""A real Jupyter kernel beside a notebook, as a student has."""

import nbformat
from jupyter_client.manager import start_new_kernel


class StudentKernel:
    def __init__(self, notebook):
        self.cells = nbformat.read(notebook, 4).cells
        self.manager, self.client = start_new_kernel(cwd=notebook.parent)
        self.prompts = []

    def run(self, code, typed=None):
        """The outputs of this code. `typed` answers a prompt; without it, there is no keyboard."""
        outputs = []

        def answer(request):
            self.prompts.append(request["content"])
            self.client.input(typed)

        def keep(message):
            if message["msg_type"] in ("stream", "display_data", "execute_result", "error"):
                outputs.append(message["content"])

        reply = self.client.execute_interactive(
            code, allow_stdin=typed is not None, stdin_hook=answer, output_hook=keep, timeout=300
        )
        assert reply["content"]["status"] == "ok", outputs
        return outputs

    def run_cell(self, grade_id, typed=None):
        ids = [cell.metadata.get("nbgrader", {}).get("grade_id") for cell in self.cells]
        return self.run(self.cells[ids.index(grade_id)].source, typed)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)
