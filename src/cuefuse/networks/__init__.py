"""Pretrained networks: fetching, converting and running them."""
