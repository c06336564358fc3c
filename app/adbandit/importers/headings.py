"""What ad tools call their columns.

These are the headings of Google Ads, Ad Manager, Meta, LinkedIn and Microsoft Advertising, and of
their APIs, in English and then in German, French, Spanish, Portuguese, Italian and Dutch. Case,
accents, spacing and punctuation do not matter. Commas part the spellings; the best come first.
"""

IMPRESSIONS = (
    "impressions",
    "impression, impr, imps, imp, ad impressions, impression count, impressionen, impresiones, "
    "impressões, impressioni, vertoningen, vert, weergaven",
    "ad server impressions, ad-server-impressionen, ad-server-impressions, "
    "impressions du serveur publicitaire, impressions de l'ad server, "
    "impresiones del servidor de anuncios, impressões do servidor de anúncios, "
    "impressioni ad server, impressioni dell'ad server, advertentieserververtoningen",
    "total impressions, total line item level impressions, impressionen insgesamt, "
    "impressionen gesamt, nombre total d'impressions, total des impressions, impresiones totales, "
    "total de impresiones, total de impressões, impressioni totali, totaal aantal vertoningen",
    "ad exchange impressions, adsense impressions",
)
# A report with both link clicks and all clicks is in doubt, so the two share a group.
CLICKS = (
    "clicks",
    "click, ad clicks, click count, klicks, clics, cliques, clic, klikken",
    "link clicks, inline link clicks, link-klicks, clics sur un lien, clics sur le lien, "
    "clics en el enlace, cliques no link, cliques na ligação, clic sul link, klikken op links, "
    "clicks (all), klicks (alle), clics (tous), clics (todos), cliques (todos), clic (tutti), "
    "klikken (alle)",
    "ad server clicks, ad-server-klicks, clics du serveur publicitaire, clics de l'ad server, "
    "clics del servidor de anuncios, cliques do servidor de anúncios, clic ad server, "
    "clic dell'ad server, advertentieserverklikken",
    "total clicks, total line item level clicks, klicks insgesamt, klicks gesamt, "
    "nombre total de clics, total des clics, clics totales, total de clics, total de cliques, "
    "clic totali, totaal aantal klikken",
    "ad exchange clicks, adsense clicks",
    "outbound clicks, clicks to landing page, landing page clicks",
)
INTERACTIONS = "interactions, interaktionen, interacciones, interações, interazioni, interacties"
"""Google Ads' column in place of clicks. For a video it counts views too."""

SLOT = ("slot", "slot id, slot name, ad slot")

AD = (
    "ad, ad name, ad title, ad_group_ad.ad.name, title, headline, creative, creative name, banner, "
    "banner name, image ad name, "
    "anzeige, anzeigenname, name der anzeige, werbeanzeige, name der werbeanzeige, werbemittel, "
    "annonce, nom de l'annonce, publicité, nom de la publicité, création, "
    "anuncio, nombre del anuncio, creatividad, nome do anúncio, criativo, "
    "annuncio, nome annuncio, nome dell'annuncio, inserzione, nome dell'inserzione, creatività, "
    "advertentie, advertentienaam, naam advertentie, advertentiemateriaal, "
    "ad headline, headline 1, title part 1, ad title 1, long headline, short headline, "
    "anzeigentitel, anzeigentitel 1, titel, titre, titre 1, titre de l'annonce, título, título 1, "
    "título del anuncio, título do anúncio, titolo, titolo 1, titolo annuncio, kop, kop 1, "
    "ad id, creative id, ad_group_ad.ad.id, anzeigen-id, id de l'annonce, id de la publicité, "
    "id del anuncio, id de anuncio, id do anúncio, id annuncio, id dell'inserzione, "
    "advertentie-id, "
    "name, variant, variation, arm, id"
)
KEYWORD = (
    "asset, asset name, keyword, search keyword, keyword text, ad_group_criterion.keyword.text, "
    "search term, search query, search_term_view.search_term, suchbegriff, mot clé, "
    "terme de recherche, palabra clave, término de búsqueda, palavra-chave, termo de pesquisa, "
    "parola chiave, termine di ricerca, zoekwoord, zoekterm"
)
AD_GROUP = (
    "ad group, ad group name, ad set, ad set name, asset group, asset group name, line item, "
    "line item name, anzeigengruppe, name der anzeigengruppe, anzeigengruppenname, werbebuchung, "
    "groupe d'annonces, nom du groupe d'annonces, ensemble de publicités, "
    "nom de l'ensemble de publicités, élément de campagne, "
    "grupo de anuncios, nombre del grupo de anuncios, conjunto de anuncios, "
    "nombre del conjunto de anuncios, línea de pedido, nome do grupo de anúncios, "
    "nome do conjunto de anúncios, item de linha, "
    "gruppo di annunci, nome gruppo di annunci, gruppo di inserzioni, "
    "nome del gruppo di inserzioni, elemento pubblicitario, "
    "advertentiegroep, advertentieset, naam advertentieset, regelitem, "
    "ad group id, ad set id, line item id"
)
CAMPAIGN = (
    "campaign, campaign name, kampagne, kampagnenname, name der kampagne, campagne, "
    "nom de la campagne, campaña, nombre de la campaña, nombre de campaña, campanha, "
    "nome da campanha, campagna, nome campagna, nome della campagna, campagnenaam, campaign id"
)
ORDER = (
    "order, order name, campaign group, campaign group name, auftrag, kampagnengruppe, "
    "name der kampagnengruppe, ordre, groupe de campagnes, nom du groupe de campagnes, pedido, "
    "grupo de campañas, nombre del grupo de campañas, grupo de campanhas, "
    "nome do grupo de campanhas, ordine, gruppo di campagne, order id, campaign group id"
)
PLACE = (
    "ad unit, ad unit name, ad unit (all levels), placement, placement name, anzeigenblock, "
    "bloc d'annonces, bloque de anuncios, bloco de anúncios, unità pubblicitaria, "
    "advertentieblok, ad unit id"
)
ACCOUNT = (
    "advertiser, advertiser name, account, account name, customer.descriptive_name, "
    "werbetreibender, konto, kontoname, annonceur, compte, nom du compte, anunciante, cuenta, "
    "nombre de la cuenta, conta, nome da conta, inserzionista, nome account, nome dell'account, "
    "adverteerder, accountnaam, advertiser id, account id, customer id"
)
LEVELS = (AD, KEYWORD, AD_GROUP, CAMPAIGN, ORDER, PLACE, ACCOUNT)
"""The levels of a report, finest first. A row is named by the first column that it has filled."""

OWN_LEVEL = "slot, segment, hour, day, month"
"""What else adbandit's own reports may be grouped by."""

TOTAL_WORD = (
    r"(grand |sub-?|overall |report )?totals?( g[eé]n[eé]ral| geral)?|sum|summe|all( ads)?|overall"
    r"|gesamt(summe|ergebnis)?|insgesamt|totale( complessivo)?|(eind)?totaal"
)
