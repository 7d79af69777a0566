"""The studio: a web page and an API, served by a process of its own that reaches the robot through `mien.daemon`.

`mien.studio.panels` says how to add a tab to the page.
"""
