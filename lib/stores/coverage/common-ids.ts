// Words that people give to trial tenants, and that also turn up in everyone's file names, settings and keys.
const COMMON_WORDS = new Set(
  `account accounts active admin admins alpha android apple apps archive asset assets audit auth avatar avatars backup
  backups base basic beta billing blog blue business cache chat client clients cloud code common company config contact
  content core customer customers dashboard data debug default demo design developer development docs document
  documents draft email empty enterprise error event events example export exports external false file files final
  finance first free global green group guest hello help home html http https image images import index info internal
  invoice invoices item items json latest legacy live local login logo logs mail main manager marketing master media
  member members meta mobile name news none note notes null office open order orders other owner page pending personal
  photo photos plan platform portal premium preview primary private prod product production products profile project
  projects public report reports root sales sample sandbox search security server service session settings shared shop
  site stage staging standard starter static status store support system task team temp template tenant test testing
  tests text trial true type undefined unknown upload uploads user users video view work workspace`.split(/\s+/),
);

/** A search for such an id would find it in data of every kind. `words` are those in the catalog's own fixed text. */
export function isCommonId(id: string, words: ReadonlySet<string>): boolean {
  const word = id.toLowerCase();
  // Counters, dates and versions: `42`, `2030-01`, `v2`. Ten digits in a row are too many to meet by chance.
  if (id.length <= 3 || (/^v?[\d_.-]+$/.test(word) && !/\d{10}/.test(word))) return true;
  return words.has(word) || COMMON_WORDS.has(word.replace(/[_.-]?\d{1,2}$/, ''));
}
