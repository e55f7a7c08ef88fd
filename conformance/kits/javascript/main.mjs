import { serve } from './eleventh_kit.mjs';
import { Starter } from './starter.mjs';

// For example, absent: ['on_complete', 'on_close', 'throw.status'].
serve(Starter, { name: 'toy', profiles: ['core'], absent: [] });
