import { runFront } from '../shop/front.ts';
import { runOrders } from '../shop/orders.ts';
import { runPricing } from '../shop/pricing.ts';
import { getServiceSettings } from '../shop/settings.ts';
import { runStock } from '../shop/stock.ts';

const roles = { front: runFront, orders: runOrders, pricing: runPricing, stock: runStock };
const role = process.argv[2] as keyof typeof roles;
// The whole command line, so that a fault can name one part of the shop.
process.title = `shop-${role}`;
// In the cluster the settings come from the manifest.
await roles[role](process.env.SHOP ? JSON.parse(process.env.SHOP) : getServiceSettings(process.env)[role]);
