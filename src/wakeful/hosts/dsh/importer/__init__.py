"""Taking over from dsh-sentinel, dsh-watch and dsh-notify-center."""
