"""Sends a task for each of two tenants through Celery. usage: celery_task.py URL EXCHANGE COMPRESSION"""

import sys

from celery import Celery

url, exchange, compression = sys.argv[1:]
for tenant in ("north", "south"):
    Celery(broker=url).send_task(
        "shop.bill", kwargs={"tenant": tenant}, exchange=exchange, routing_key="bill", declare=[], compression=compression
    )
