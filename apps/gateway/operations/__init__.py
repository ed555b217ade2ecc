"""What an operator needs: probes, metrics, logs, traces, backups and the move to PostgreSQL."""
