import os
from contextlib import suppress

from sqlalchemy import create_engine, exc, text

engine = create_engine(os.environ["DATABASE_URL"].replace("://", "+psycopg://"))
with engine.begin() as db:
    db.execute(text("CREATE TABLE payments (id int PRIMARY KEY)"))

with engine.connect() as db:
    db.execute(text("INSERT INTO payments VALUES (1)"))
    with suppress(exc.IntegrityError):  # "It is there already."
        db.execute(text("INSERT INTO payments VALUES (1)"))
    db.commit()
    print("committed; stored:", db.scalar(text("SELECT count(*) FROM payments")))
