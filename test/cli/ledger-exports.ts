// Made-up rows, under the headings of the providers' downloads.
const allQuoted = (...rows) => rows.map((row) => `"${row.replaceAll('|', '","')}"\r\n`).join('');

export const STRIPE_BALANCE = `id,Type,Source,Amount,Fee,Net,Currency,Created (UTC),Available On (UTC),Description,tenant (metadata)
txn_1,charge,ch_1,"1,200.00",35.10,"1,164.90",usd,2020-01-31 09:30,2020-02-02 00:00,"Seats, annual",acme
txn_2,refund,ch_1,-20.00,0.00,-20.00,usd,2020-02-01 10:00,2020-02-01 10:00,,acme
txn_3,charge,ch_2,5000,180,4820,jpy,2020-02-02 23:59,2020-02-06 00:00,,globex
txn_4,payout,po_1,-900.00,0.00,-900.00,usd,2020-02-03 00:00,2020-02-03 00:00,STRIPE PAYOUT,
`;

export const STRIPE_ITEMISED = `balance_transaction_id,created,available_on,currency,gross,fee,net,reporting_category,description
txn_1,2020-07-01 02:00:00,2020-07-03 02:00:00,eur,100.00,1.65,98.35,charge,
txn_2,2020-07-02 12:00:00,2020-07-02 12:00:00,eur,-0.5,0.00,-0.5,fee,Billing
`;

export const STRIPE_PAYMENTS = `id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,Converted Currency,Fee,Status
ch_1,2020-01-31 09:30:00,50.00,0.00,eur,true,55.10,usd,1.90,Paid
ch_2,2020-01-31 09:31:00,70.00,0.00,usd,false,,,,Failed
,2020-01-31 09:32:00,70.00,,usd,,,,,canceled
`;

export const PAYPAL = allQuoted(
  'Date|Time|TimeZone|Name|Type|Status|Currency|Gross|Fee|Net|Transaction ID|Custom Number|Balance Impact',
  '03/07/2020|23:30:00|PST|Ann Lee|Website Payment|Completed|USD|1,500.00|-43.80|1,456.20|1AB23456CD789012E|acme|Credit',
  '03/07/2020|23:30:00|PST|Ann Lee|Shopping Cart Item|Completed|USD|1,500.00|||1AB23456CD789012E|acme|Memo',
  '03/09/2020|08:00:00|PDT|Ann Lee|Payment Refund|Completed|USD|-20.00|0.58|-19.42|2BC34567DE890123F|acme|Debit',
  '03/10/2020|08:00:00|PDT|Bo Ek|Website Payment|Pending|USD|9.00|-0.56|8.44|3CD45678EF901234G|globex|Credit',
  '03/11/2020|08:00:00|PDT|Bo Ek|Website Payment|Denied|USD|9.00|-0.56|8.44|4DE56789FG012345H|globex|Credit',
  '03/12/2020|08:00:00|PDT|Bo Ek|Website Payment|Pending|USD|9.00|-0.56|8.44|5EF67890GH123456J|globex|Credit',
);

export const PAYPAL_GERMAN = allQuoted(
  'Datum|Uhrzeit|Zeitzone|Name|Typ|Status|Währung|Brutto|Gebühr|Netto|Transaktionscode|Auswirkung auf Guthaben',
  '14.07.2020|10:00:00|CEST|Jo Weiß|Website-Zahlung|Abgeschlossen|EUR|1.200,00|-30,23|1.169,77|1AB23456CD789012E|Haben',
  '15.12.2020|10:00:00|MEZ|Jo Weiß|Rückzahlung|Abgeschlossen|EUR|-5,00|0,00|-5,00|2BC34567DE890123F|Soll',
);
