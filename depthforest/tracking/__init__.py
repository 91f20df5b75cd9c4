"""People over time: follow the known ones, take up new ones, and keep their ids."""
