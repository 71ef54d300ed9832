"""Frames, flow and cuts; files, bags, messages and overlays."""
