"""ACRES: train driving policies for farm vehicles."""
