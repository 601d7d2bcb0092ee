"""What a student calls to have the course's portal check her notebook on public data."""


def check_my_work(assignment="ASSIGNMENT", path=None):
    """Send this notebook to the portal, and show its report. This does not hand it in."""
    import getpass
    import html
    import json
    import os
    import re
    import sys
    import urllib.error
    import urllib.parse
    import urllib.request

    names = vars(sys.modules["__main__"])

    def saved_notebook():
        session = names.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME") or ""
        for name in [path] if path else [os.path.basename(session), f"{assignment}.ipynb"]:
            if str(name).endswith(".ipynb") and os.path.isfile(name):
                with open(name, encoding="utf-8") as file:
                    return json.load(file)
        return None

    def defined(code):
        found = re.findall(r"^(?:def|class) +(\w+)|^(?:import|from) .*", code, re.M)
        return set(filter(None, found)), bool(found)

    def add_unsaved_code(cells):
        """The file can be minutes old, so put in the definitions as the kernel last ran them."""
        code = [cell for cell in cells if cell["cell_type"] == "code"]
        saved = {id(cell): "".join(cell["source"]).strip() for cell in code}
        marks = {id(cell): cell["metadata"].get("nbgrader", {}) for cell in code}
        answers = {marks[id(c)].get("grade_id"): c for c in code if marks[id(c)].get("solution")}
        own = [cell for cell in code if not marks[id(cell)]]
        others = {saved[id(cell)] for cell in code if not marks[id(cell)].get("solution")}
        for ran in (each.strip() for each in names.get("In", ())):
            functions, defines = defined(ran)
            bound = functions | set(re.findall(r"^(\w+) *=(?!=)", ran, re.M))
            earlier = [cell for cell in own if functions & defined("".join(cell["source"]))[0]]
            answered = [answers[name] for name in answers if name in bound]
            if "def check_my_work" in ran or (ran in others and not earlier):
                continue
            if answered and ran not in others:
                answered[0]["source"] = ran
            elif earlier:
                earlier[-1]["source"] = ran
            elif defines and answers:
                own.append({"cell_type": "code", "metadata": {}, "source": ran})
                cells.insert(cells.index(next(iter(answers.values()))), own[-1])
        newer = [n for n, c in answers.items() if "".join(c["source"]).strip() != saved[id(c)]]
        if newer:
            print(f"We use the code that you last ran for {', '.join(newer)}, as it is not saved.")

    colab = sys.modules.get("google.colab")
    if colab and not path:
        from google.colab import _message

        notebook = _message.blocking_request("get_ipynb", timeout_sec=60)["ipynb"]
    elif notebook := saved_notebook():
        add_unsaved_code(notebook["cells"])
    else:
        return print('We cannot find this notebook. Save it, and pass path="its name.ipynb".')
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)

    # The link is a password. It stays in the kernel's memory, and out of every output.
    try:
        link = names.get("_sign_in_link") or getpass.getpass(
            "Paste your sign-in link, or press Enter to skip: "
        )
    except (EOFError, NotImplementedError):  # nobody is at the keyboard
        link = ""
    portal, _, rest = link.strip().partition("/signin")
    token = urllib.parse.parse_qs(rest.partition("?")[2].partition("#")[0]).get("token", [""])[0]
    if not link.strip():
        return print("Nothing was checked, because no sign-in link was given.")
    if not (re.match(r"https?://", portal) and re.fullmatch(r"[!-~]+", token)):
        return print("That is not a sign-in link. Copy the whole link that you were sent.")

    class StayHere(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, *args):
            return None  # a redirect could take the token to someone else

    print("We are checking your notebook, which can take a minute.")
    try:
        request = urllib.request.Request(
            f"{portal}/assignments/{urllib.parse.quote(assignment)}/check",
            json.dumps(notebook).encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": "application/x-ipynb+json"},
        )
        with urllib.request.build_opener(StayHere).open(request, timeout=600) as reply:
            report = reply.read().decode("utf-8", "replace")
    except urllib.error.HTTPError as refusal:
        plain = refusal.code >= 400 and refusal.headers.get_content_type() == "text/plain"
        names["_sign_in_link"] = link if plain and refusal.code not in (401, 403) else None
        said = refusal.read(1000).decode("utf-8", "replace").strip() if plain else ""
        return print(said or f"The portal answered with error {refusal.code}. Check your link.")
    except Exception:  # a traceback could show the link
        names["_sign_in_link"] = None
        return print("We could not reach the portal. Check your link and your connection.")
    names["_sign_in_link"] = link
    # In a frame, a link to "#part" would otherwise load the page around it.
    page = html.escape(re.sub(r'(<a [^>]*href=")#', r"\1about:srcdoc#", report))
    frame = f'<iframe sandbox title="Your report" srcdoc="{page}" width="100%" height="700">'
    shown = {"text/html": f"{frame}</iframe>", "text/plain": "Run this cell to see your report."}
    return display(shown, raw=True)
