"""Short summaries for a satellite or LoRa link. See docs/uplink.md."""
