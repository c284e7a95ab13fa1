"""A real Gitea and a fake GitHub behind one interface, `rig.Rig`."""
