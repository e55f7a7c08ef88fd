import pg from 'pg';

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL, max: 1 });
await pool.query('CREATE TABLE orders (id int)');

const client = await pool.connect();
await client.query('BEGIN');
client.release(); // An early return, with neither COMMIT nor ROLLBACK.

const { rowCount } = await pool.query('INSERT INTO orders VALUES (1)'); // Another request.
await pool.end();

const later = new pg.Pool({ connectionString: process.env.DATABASE_URL });
console.log(`inserted: ${rowCount}, stored: ${(await later.query('TABLE orders')).rowCount}`);
await later.end();
